groups:
  - name: drover
    rules:
      - alert: DroverDown
        expr: absent(drover_temporal_up == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No control worker is running and reaching Temporal.
          description: Issues keep their state and wait. Read the control worker's log.

      - alert: DroverQueueNotServed
        expr: max by (queue) (drover_queue_backlog_age_seconds) > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Work has waited over 30 minutes on {{ $labels.queue }}."
          description: Start a worker for the queue, or raise slots.

      - alert: DroverRepoPaused
        expr: max by (repo) (drover_repo_paused) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.repo }} is paused."
          description: "`drover list` shows the cause, and `drover resume` starts paid work again."

      - alert: DroverIssuesStopped
        expr: sum by (repo) (max by (repo, state) (drover_issues{state=~"blocked|review_required_human"})) > 0
        for: 24h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.repo }} has had stopped issues for a day."
          description: "`drover list` shows them first, each with its reason."

      - alert: DroverBreakerTripping
        expr: sum by (repo) (increase(drover_breaker_trips_total[1h])) >= 3
        labels: {severity: warning}
        annotations:
          summary: "Errors keep blocking issues of {{ $labels.repo }}."
          description: "`drover doctor` checks the token, the agent's login, the sandbox and the gates."

      - alert: DroverTimeouts
        expr: sum by (repo) (increase(drover_timeouts_total[1h])) >= 5
        labels: {severity: warning}
        annotations:
          summary: "Attempts on {{ $labels.repo }} keep timing out."
          description: Look for workers that are dying, and for a command that hangs.

      # 80 is most of the default daily budget. Set it to suit yours.
      - alert: DroverSpendingHigh
        expr: sum(increase(drover_cost_usd_total[24h])) > 80
        labels: {severity: warning}
        annotations:
          summary: 'Agents have cost {{ $value | printf "%.0f" }} US dollars in 24 hours.'
          description: "`drover report` shows on what."

      # The gauge moves only when a call is made, so the worker that calls most often has the latest word.
      - alert: DroverForgeQuotaLow
        expr: >-
          min by (repo) (
            (drover_forge_quota_remaining{resource="core"} / drover_forge_quota_limit)
            and on (repo, instance) topk by (repo) (1, sum by (repo, instance) (rate(drover_forge_requests_total[10m])))
          ) < 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Under a tenth of the API quota for {{ $labels.repo }} is left."
          description: Poll less often and add webhooks, or give drover a token of its own.
