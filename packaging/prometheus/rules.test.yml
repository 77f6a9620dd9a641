# For `promtool test rules`. The series are written, not recorded.
rule_files: [rules.yml]
evaluation_interval: 30s
tests:
  - name: a finding fires once through a gap and a rename, and resolves; muted and mild ones do not
    interval: 30s
    input_series:
      - series: baytop_finding{instance="nas",kind="slow_disk",subject="0x50",name="sdb (Slot 02)",severity="warning",muted="false"}
        values: _ _ 1 1 1 stale
      - series: baytop_finding{instance="nas",kind="slow_disk",subject="0x50",name="sdk (Slot 02)",severity="warning",muted="false"}
        values: _ _ _ _ _ _ 1 1 1 1 stale
      - series: baytop_finding{instance="nas",kind="pool_full",subject="tank",name="tank",severity="warning",muted="true"}
        values: 1x20
      - series: baytop_finding{instance="nas",kind="rebuild_limited",subject="tank",name="tank",severity="info",muted="false"}
        values: 1x20
    alert_rule_test:
      - {alertname: BaytopFinding, eval_time: 30s}
      - alertname: BaytopFinding
        eval_time: 2m30s
        exp_alerts:
          - exp_labels: &slow {instance: nas, kind: slow_disk, subject: "0x50", severity: warning}
            exp_annotations:
              summary: "nas: slow_disk of sdb (Slot 02)"
              description: &check Run `baytop check` there for the finding, and `baytop` for its evidence and what to do.
      - alertname: BaytopFinding
        eval_time: 4m
        exp_alerts:
          - exp_labels: *slow
            exp_annotations: {summary: "nas: slow_disk of sdk (Slot 02)", description: *check}
      - {alertname: BaytopFinding, eval_time: 7m}

  - name: a blind spot fires only once it has lasted
    interval: 1m
    input_series:
      - {series: 'baytop_blind_spots{instance="nas"}', values: 1 1 1 0 1x15}
    alert_rule_test:
      - {alertname: BaytopCannotSee, eval_time: 12m}
      - alertname: BaytopCannotSee
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: nas, severity: warning}
            exp_annotations:
              summary: "nas: baytop cannot read all that its rules need"
              description: Run `baytop doctor` there. Until then, no finding does not mean that all is well.

  - name: a file that has stopped changing, and one that has vanished, are told apart from a sound one
    interval: 1m
    input_series:
      - {series: 'baytop_updated_timestamp_seconds{instance="sound"}', values: 0+60x20}
      - {series: 'baytop_updated_timestamp_seconds{instance="stopped"}', values: 0 60 120x18}
      - {series: 'baytop_updated_timestamp_seconds{instance="gone"}', values: 0 60 120 stale}
    alert_rule_test:
      - {alertname: BaytopStopped, eval_time: 6m}
      - {alertname: BaytopMissing, eval_time: 6m}
      - alertname: BaytopStopped
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: stopped, severity: critical}
            exp_annotations: {summary: "stopped: baytop has stopped writing its metrics"}
      - alertname: BaytopMissing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: gone, severity: critical}
            exp_annotations: {summary: "gone: baytop's metrics are no longer scraped"}
