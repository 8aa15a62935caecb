"""What people and keys change: grants, rules, keys, people, relationships, trust and retention."""
