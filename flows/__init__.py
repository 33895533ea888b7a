"""Prefect flows. No other part of the package imports Prefect."""

import os

# Prefect reads its settings when it is imported, so they are set here. The user's own values win.
_PREFECT_DEFAULTS = {
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
    # The first start creates Prefect's database, which can outlast the usual 20 s.
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",
    # The terminal shows the stages' own lines. Prefect's log goes to its server.
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
}

for _name, _value in _PREFECT_DEFAULTS.items():
    os.environ.setdefault(_name, _value)

# A server that we start takes its password from the first, and we must then give it.
if _password := os.environ.get("PREFECT_SERVER_API_AUTH_STRING"):
    os.environ.setdefault("PREFECT_API_AUTH_STRING", _password)
