"""The HTML report's style sheet."""

STYLE = """
:root { color-scheme: light dark; --page: #f3f5f8; --card: #fff; --text: #1c2430; --dim: #5f6b7c; --line: #e1e6ed;
  --ok: #1a8a4a; --info: #2472d8; --warning: #b87400; --critical: #d1343c; --read: #1592b8; --write: #8f54cf }
@media (prefers-color-scheme: dark) {
  :root { --page: #0f1219; --card: #171c27; --text: #d5dce8; --dim: #8894aa; --line: #283042;
    --ok: #6fd08c; --info: #6cb6ff; --warning: #f2c14e; --critical: #ff6b6b; --read: #5cc8e8; --write: #d49cf5 } }
* { box-sizing: border-box }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--text); background: var(--page); max-width: 1160px;
  margin: 0 auto; padding: 32px 20px; overflow-wrap: anywhere }
h1 { font-size: 30px; line-height: 1.2; margin: 0 } h2 { font-size: 17px; margin: 0 0 10px }
h3 { font-size: 16px; margin: 2px 0 4px } p { margin: 3px 0 } ul { margin: 4px 0; padding-left: 20px }
.dim, .sub, th, footer { color: var(--dim) } .sub { margin-left: 20px } footer { font-size: 13px; margin-top: 20px }
.label { font-size: 12px; font-weight: 600; letter-spacing: .05em; text-transform: uppercase }
.ok { --tone: var(--ok) } .info { --tone: var(--info) }
.warning { --tone: var(--warning) } .critical { --tone: var(--critical) } .tone { color: var(--tone) }
section, .tile, .banner { background: var(--card); border: 1px solid var(--line); border-radius: 10px }
section { padding: 18px 22px; margin-top: 16px }
.banner { border-left: 5px solid var(--tone); padding: 12px 18px; margin-top: 16px }
.tiles { display: flex; flex-wrap: wrap; gap: 12px; margin-top: 16px }
.tile { flex: auto; padding: 12px 16px } .tile b { display: block; font-size: 22px }
article { border-left: 3px solid var(--tone); padding-left: 14px; margin-top: 16px; break-inside: avoid }
pre { font-size: 13px; background: var(--page); border-radius: 6px; padding: 8px 12px; overflow-x: auto }
.wide { overflow-x: auto } p + .wide { margin-top: 10px }
table { border-collapse: collapse; font-size: 13px; width: 100%; font-variant-numeric: tabular-nums }
td, th { padding: 4px 22px 4px 0; text-align: left; white-space: pre; vertical-align: top }
th { font-weight: 600 } td { border-top: 1px solid var(--line) } .right { text-align: right }
td:last-child:not(.right) { white-space: pre-wrap; min-width: 8em; width: 100% }
td.tone { font-weight: 600 }
svg { width: 100%; min-width: 760px; display: block } svg text { font-size: 11px; fill: var(--dim) }
svg .name { font-size: 12px; font-weight: 600; fill: var(--text) } svg .grid { stroke: var(--line) }
@media print { body { background: none; padding: 0 } }
"""
