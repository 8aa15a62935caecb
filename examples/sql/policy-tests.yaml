agent: assistant
user: mina
relationships: access.csv
tests:
  - {tool: query, args: {sql: SELECT name FROM staff}, expect: allow}
  - {tool: query, args: {sql: SELECT * FROM staff}, expect: deny, reason: not_related}
  - {tool: query, args: {sql: SELECT * FROM staff}, user: dana, expect: allow}
  - {tool: query, args: {sql: SELECT finding FROM investigations}, expect: deny}
  - {tool: query, args: {sql: DELETE FROM notes WHERE id = 1}, user: dana, expect: ask}
  - {tool: query, args: {sql: DELETE FROM notes}, user: dana, expect: deny, reason: policy_denied}
