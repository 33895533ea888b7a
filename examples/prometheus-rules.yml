# Example alert rules for operations/topicmill.prom. See operations.md.
groups:
  - name: topicmill
    rules:
      - alert: TopicmillStale
        expr: time() - topicmill_last_success_timestamp_seconds > topicmill_stale_after_seconds
        for: 1h
        labels:
          severity: critical
        annotations:
          summary: No refresh of {{ $labels.folder }} has succeeded for too long.
      - alert: TopicmillRefreshFailed
        expr: topicmill_last_refresh_outcome{outcome=~"failed|interrupted"} == 1
        labels:
          severity: critical
        annotations:
          summary: The last refresh of {{ $labels.folder }} ended as {{ $labels.outcome }}.
      - alert: TopicmillGateRefused
        expr: topicmill_last_refresh_outcome{outcome="refused"} == 1
        labels:
          severity: warning
        annotations:
          summary: The gate refused the last refresh of {{ $labels.folder }}.
      - alert: TopicmillDamaged
        expr: topicmill_fault{kind=~"damaged|settings"} == 1
        labels:
          severity: critical
        annotations:
          summary: Run `topicmill status` in {{ $labels.folder }}, which has a {{ $labels.kind }} fault.
      - alert: TopicmillBadFile
        expr: topicmill_file_alerts > 0 and time() - topicmill_release_timestamp_seconds < 86400
        labels:
          severity: warning
        annotations:
          summary: The latest release of {{ $labels.folder }} has an alert about a file.
      - alert: TopicmillRefreshStuck
        expr: time() - (topicmill_running_since_timestamp_seconds > 0) > 6 * 3600
        labels:
          severity: warning
        annotations:
          summary: A refresh of {{ $labels.folder }} hangs, or its machine went down.
      - alert: TopicmillNotificationsUndelivered
        expr: topicmill_undelivered_notifications > 0
        labels:
          severity: warning
        annotations:
          summary: A receiver of {{ $labels.folder }} does not take its messages.
      - alert: TopicmillNewTheme
        expr: >-
          topicmill_topic_alerts{kind="new"} > 0
          and ignoring (kind) time() - topicmill_release_timestamp_seconds < 86400
        labels:
          severity: info
        annotations:
          summary: The latest release of {{ $labels.folder }} has a new theme.
