# baytop's rules judge health, so these pass its findings on and set no thresholds of their own.
groups:
  - name: baytop
    rules:
      - alert: BaytopFinding
        # The window bridges a restart, and a fault that comes and goes. A disk's name may change meanwhile.
        expr: >-
          max by (instance, job, kind, subject, severity) (
            max_over_time(baytop_finding{severity=~"warning|critical", muted="false"}[1m])
          )
        annotations:
          summary: >-
            {{ $labels.instance }}: {{ $labels.kind }} of
            {{ with printf "last_over_time(baytop_finding{instance=%q,subject=%q}[1m])" $labels.instance $labels.subject | query -}}
            {{ . | first | label "name" }}{{ else }}{{ $labels.subject }}{{ end }}
          description: Run `baytop check` there for the finding, and `baytop` for its evidence and what to do.

      - alert: BaytopCannotSee
        expr: baytop_blind_spots > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: baytop cannot read all that its rules need"
          description: Run `baytop doctor` there. Until then, no finding does not mean that all is well.

      - alert: BaytopStopped
        # The file outlives baytop, and goes on saying what it last said.
        expr: time() - baytop_updated_timestamp_seconds > 300
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }}: baytop has stopped writing its metrics"

      - alert: BaytopMissing
        expr: last_over_time(baytop_updated_timestamp_seconds[1d]) unless baytop_updated_timestamp_seconds
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }}: baytop's metrics are no longer scraped"
