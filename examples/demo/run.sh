#!/usr/bin/env bash
# Takes changes along pandu's whole path, in a temporary repository, and fails
# unless every step ends as it should. It needs pandu, tofu, git and ssh-keygen.
set -euo pipefail

for program in pandu tofu git ssh-keygen; do
  command -v "$program" >/dev/null ||
    { echo "demo: $program is not on PATH. \`make demo\` provides pandu and tofu; the others come with Git and OpenSSH." >&2; exit 1; }
done

here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Nothing of the user's own takes part.
unset PANDU_STORE TF_CLI_CONFIG_FILE TF_WORKSPACE TF_DATA_DIR GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1

bold='' plain=''
if [[ -t 1 && -z ${NO_COLOR:-} ]]; then bold=$'\e[1m' plain=$'\e[0m'; fi

step() { printf '\n%s== %s%s\n' "$bold" "$1" "$plain"; }

# expect CODE TEXT COMMAND... runs a command, which must exit with CODE and print TEXT.
expect() {
  local want=$1 text=$2 got=0
  shift 2
  printf '\n%s$ %s%s\n' "$bold" "$*" "$plain"
  "$@" 2>&1 | tee "$work/output" || got=$?
  echo "(exit $got)"
  if [[ $got != "$want" ]] || ! grep -qi -- "$text" "$work/output"; then
    echo "demo: expected exit $want and the words \"$text\"" >&2
    exit 1
  fi
}

# edit FILE OLD NEW
edit() {
  local text
  text=$(<"$1")
  printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$1"
}

# change MESSAGE FILE OLD NEW commits an edit as dev1.
change() {
  edit "$2" "$3" "$4"
  git commit -qam "$1"
  printf 'dev1 commits "%s" on %s:\n  %s: %s -> %s\n' "$1" "$(git branch --show-current)" "$2" "$3" "$4"
}

cp -R "$here/repo" "$work/repo"
mkdir "$work/keys" "$work/state"
cd "$work/repo"
for person in dev1 lead1; do ssh-keygen -q -t ed25519 -N '' -C "$person" -f "../keys/$person"; done
edit pandu.yaml @DEV1_KEY@ "$(<../keys/dev1.pub)"
edit pandu.yaml @LEAD1_KEY@ "$(<../keys/lead1.pub)"
edit infra/web/main.tf @STATE_DIR@ "$work/state"
git init -q -b main
git config user.name dev1
git config user.email dev1@example.com
git add .
git commit -qm "Describe the web servers and the database"

step "Set-up: put the rules in force, and create two production units"
expect 0 rules pandu adopt
expect 0 applied pandu apply

step "1. A harmless change ships by itself"
change "Add a web server" infra/web/main.tf "default = 2" "default = 3"
expect 0 applied pandu apply

step "2. A risky change waits"
git switch -qc new-image
change "Rebuild the web servers" infra/web/main.tf debian-12 debian-13
expect 2 approv pandu plan

step "3. Its author cannot approve it"
expect 3 dev1 pandu approve infra/web --key ../keys/dev1 --yes

step "4. A teammate can"
expect 0 lead1 pandu approve infra/web --key ../keys/lead1 --yes
git switch -q main
git merge -q --no-ff -m "Merge new-image" new-image
echo "dev1 merges new-image into main."

step "5. A hand edit makes the approved plan stale, so nothing is applied"
echo "Someone goes round pandu, and scales the old servers to 9 with tofu itself."
git worktree add -q --detach ../by-hand main^
tofu -chdir=../by-hand/infra/web init >/dev/null
tofu -chdir=../by-hand/infra/web apply -auto-approve -var replicas=9 >/dev/null
expect 2 stale pandu apply

step "6. Approved as it now stands, it is applied"
expect 0 lead1 pandu approve infra/web --key ../keys/lead1 --yes
expect 0 applied pandu apply

step "7. A dangerous change is blocked, even on main"
change "Rename the database" infra/db/main.tf 'name = "orders"' 'name = "sales"'
expect 3 block pandu apply

step "8. All of it is on record, and the record verifies"
expect 0 applied pandu audit log
expect 0 verif pandu audit verify

step "Every step ended as it should, in ${SECONDS}s"
