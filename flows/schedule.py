"""A cron schedule, and the times that it means."""

import asyncio
import re
from datetime import datetime
from zoneinfo import ZoneInfo, available_timezones

# The server's own class, so that the times which we print are those which it schedules.
from prefect.server.schemas.schedules import CronSchedule

from topicmill.errors import InputError

_HOW = 'Write minute, hour, day, month and weekday, in quotes: "0 6 * * 1" is Mondays at 06:00.'


class Schedule:
    def __init__(self, cron: str, timezone: str) -> None:
        if timezone not in available_timezones():
            raise InputError(f"{timezone} is not a time zone. Name one such as Europe/Berlin.")
        fields = cron.split()
        # Only a number that is no weekday shows that its writer meant seconds.
        if len(fields) > 5 and all(int(n) <= 7 for n in re.findall(r"\d+", fields[5])):
            raise InputError(
                f"{cron!r} has {len(fields)} fields. Other schedulers read the first as seconds, "
                f"and Prefect the sixth, so it may not mean what you think. {_HOW}"
            )
        self.cron, self.timezone = cron, timezone
        try:
            self._ticks = CronSchedule(cron=cron, timezone=timezone)
            self.next_times(1)
        except ValueError as error:
            raise InputError(
                f"{cron!r} is not a cron expression, or names no day that exists. {_HOW}"
            ) from error

    def next_times(self, count: int, start: datetime | None = None) -> list[str]:
        times = asyncio.run(self._ticks.get_dates(count, start))
        form = "%a %Y-%m-%d %H:%M" + ":%S" * (len(self.cron.split()) > 5) + " %Z"
        return [time.astimezone(ZoneInfo(self.timezone)).strftime(form) for time in times]
