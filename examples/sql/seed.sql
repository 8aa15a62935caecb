INSERT INTO teams VALUES (1, 'Web', 'dana'), (2, 'Sales', 'omar');
INSERT INTO staff VALUES
    (100, 'Mina', 'mina', 1, 70000),
    (101, 'Theo', 'theo', 1, 72000),
    (200, 'Joon', 'joon', 2, 90000);
INSERT INTO notes (body) VALUES ('Reviews are due in March.');
INSERT INTO investigations VALUES (200, 'Closed.');
