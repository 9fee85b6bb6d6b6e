# Alert rules for Prometheus, over the metrics of runtime/cacheprom. List this file under rule_files.
# "critical" means that users may get old values, or that the source has lost its cache.
groups:
  - name: cachegen
    rules:
      - alert: CachegenRedisDown
        expr: max by (job) (cachegen_breaker_open) == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job }} gets no answer from a Redis master"
          description: The source takes the load that Redis would have. Mend Redis; the service needs no restart.
          runbook_url: https://github.com/cachegen/cachegen/blob/main/docs/runbook.md#redis-is-down-or-full

      - alert: CachegenEvictionsQueued
        expr: cachegen_queued_evictions > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} evictions of {{ $labels.instance }} wait for Redis"
          description: Other processes may serve old values. Do not restart this one, which would lose the queue. If Redis is up, the log names the command that it refuses.
          runbook_url: https://github.com/cachegen/cachegen/blob/main/docs/runbook.md#redis-is-down-or-full

      - alert: CachegenMismatch
        expr: sum by (job, cache) (increase(cachegen_mismatches_total[1h])) > 0
        labels:
          severity: critical
        annotations:
          summary: "The cache {{ $labels.cache }} held a value that differed from the source"
          description: Some write does not evict it, so callers get old values unless the cache is in shadow. The log names the reader and the field.
          runbook_url: https://github.com/cachegen/cachegen/blob/main/docs/runbook.md#a-user-sees-an-old-value

      - alert: CachegenFeedLate
        expr: max by (job) (cachegen_feed_delay_seconds) >= 5
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "A feed of the database's changes is {{ $value | humanizeDuration }} late in {{ $labels.job }}"
          description: Changed rows are not evicted yet, so their caches keep values only briefly. See that a process runs the feed, and what holds up the database.
          runbook_url: https://github.com/cachegen/cachegen/blob/main/docs/runbook.md#a-user-sees-an-old-value

      - alert: CachegenFeedFailing
        expr: sum by (job, cache) (rate(cachegen_feed_errors_total[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The database's changes are not being evicted in {{ $labels.job }} {{ $labels.cache }}"
          description: An outbox cannot be read, or no feed serves this cache. The log says which, and what to do.
          runbook_url: https://github.com/cachegen/cachegen/blob/main/docs/runbook.md#a-user-sees-an-old-value

      - alert: CachegenRedisFlapping
        expr: max by (job) (increase(cachegen_breaker_opens_total[15m])) > 3
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }} keeps losing Redis"
          description: Redis is slow at times, or the process is short of CPU. Find the pauses, or raise Options.Timeout.
          runbook_url: https://github.com/cachegen/cachegen/blob/main/docs/runbook.md#redis-is-down-or-full

      - alert: CachegenFault
        expr: sum by (job, cache) (increase(cachegen_faults_total[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "A directive, an override or a call has a mistake in {{ $labels.job }} {{ $labels.cache }}"
          description: If it is in a write, an eviction may be lost. A hook that panics counts here too. The log names the cause.
          runbook_url: https://github.com/cachegen/cachegen/blob/main/docs/runbook.md#a-user-sees-an-old-value

      - alert: CachegenValuesNotStored
        expr: sum by (job, cache, reason) (rate(cachegen_not_stored_total{reason=~"too_large|unencodable"}[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "The cache {{ $labels.cache }} cannot store some values: {{ $labels.reason }}"
          description: The source is asked for them every time. The log names the limit or the field.
          runbook_url: https://github.com/cachegen/cachegen/blob/main/docs/runbook.md#the-hit-ratio-fell

      - alert: CachegenSourceFailing
        expr: sum by (job, cache) (rate(cachegen_stale_hits_total[5m]) + rate(cachegen_refresh_errors_total[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The source of {{ $labels.cache }} is failing or slow"
          description: The cache hides that for now. Mend the source before the entries end.
          runbook_url: https://github.com/cachegen/cachegen/blob/main/docs/runbook.md#the-database-is-overloaded

      - alert: CachegenWaitsRunOut
        expr: sum by (job, cache) (rate(cachegen_busy_total[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Callers of {{ $labels.cache }} give up waiting"
          description: A load or a write takes longer than the wait option, or loads queue up under Options.MaxLoads. Speed it up, or raise that limit.
          runbook_url: https://github.com/cachegen/cachegen/blob/main/docs/runbook.md#the-database-is-overloaded
