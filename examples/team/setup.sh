#!/bin/sh
# Makes FOLDER/app, a git repository with the team's policy and hook, and its remote FOLDER/origin.git.
set -eu
example=$(cd "$(dirname "$0")" && pwd)
mkdir "${1:?usage: setup.sh NEW_FOLDER}"
cd "$1"
git init --quiet --bare --initial-branch main origin.git
git init --quiet --initial-branch main app
cd app
git config user.name "Example Team"
git config user.email team@example.com
git remote add origin ../origin.git
cp "$example/sayso.yaml" "$example/SESSION.md" .
git add .
git commit --quiet --message "Start the app"
git push --quiet origin main
git switch --quiet --create feature/login
git commit --quiet --allow-empty --message "Add a login page"
install -m 755 "$example/pre-push" .git/hooks/pre-push
echo "The repository is in $PWD"
