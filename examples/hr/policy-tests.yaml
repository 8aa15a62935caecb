# sayso test policy-tests.yaml
relationships: org-chart.csv
user: dana
agent: assistant
tests:
  - name: one's own evaluation
    user: mina
    tool: read_evaluation
    args: {employeeId: 100, period: 2026-H1}
    expect: allow
  - name: a report's, two levels down
    tool: read_evaluation
    args: {employeeId: 100, period: 2026-H1}
    expect: allow
  - name: one's manager's
    user: mina
    tool: read_evaluation
    args: {employeeId: 10, period: 2026-H1}
    expect: deny
    reason: not_related
  - name: a stranger's
    tool: read_evaluation
    args: {employeeId: 200, period: 2026-H1}
    expect: deny
    reason: not_related
  - name: a closed period
    tool: read_evaluation
    args: {employeeId: 100, period: 2024-H1}
    expect: deny
    reason: condition_failed
  - name: no id
    tool: read_evaluation
    args: {period: 2026-H1}
    expect: deny
    reason: invalid_arguments
  - name: a tool that the policy lacks
    tool: export_evaluations
    expect: deny
    reason: unmapped_tool
  - name: anybody may search
    user: joon
    tool: search_evaluations
    args: {period: 2026-H1}
    expect: allow
  - name: writing a report's evaluation asks a person
    tool: write_evaluation
    args: {employeeId: 100, period: 2026-H2, rating: 5, comment: Excellent.}
    expect: ask
  - name: nobody writes their own
    tool: write_evaluation
    args: {employeeId: 1, period: 2026-H2, rating: 5, comment: Excellent.}
    expect: deny
    reason: not_related
  - name: only heads write
    user: mina
    tool: write_evaluation
    args: {employeeId: 100, period: 2026-H2, rating: 5, comment: Excellent.}
    expect: deny
    reason: no_permission
  - name: a run narrowed to reading cannot write
    scope: ["evaluation:read"]
    tool: write_evaluation
    args: {employeeId: 100, period: 2026-H2, rating: 5, comment: Excellent.}
    expect: deny
    reason: out_of_scope
