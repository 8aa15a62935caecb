-- Made-up people, matching org-chart.csv.
CREATE TABLE employees (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE evaluations (
  employee INTEGER NOT NULL REFERENCES employees,
  period TEXT NOT NULL,
  rating INTEGER NOT NULL,
  comment TEXT NOT NULL,
  PRIMARY KEY (employee, period)
);

INSERT INTO employees VALUES (1, 'Dana'), (10, 'Theo'), (100, 'Mina'), (20, 'Sora'), (200, 'Joon');
INSERT INTO evaluations VALUES
  (1, '2026-H1', 4, 'Grew engineering without slowing it.'),
  (10, '2026-H1', 4, 'Keeps the web team steady.'),
  (100, '2024-H1', 3, 'A good first half year.'),
  (100, '2026-H1', 5, 'Led the checkout rewrite.'),
  (20, '2026-H1', 4, 'Opened two new regions.'),
  (200, '2026-H1', 2, 'Missed the target twice.');
