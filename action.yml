name: Audition
description: Review a pull request's Python changes against its base, and show a call on which behaviour differs.

inputs:
  base:
    description: The branch to compare with. By default, the pull request's base.
    default: ${{ github.base_ref }}
  python:
    description: The interpreter that runs the project's tests. By default a .venv, or else the python3 on PATH.
    default: ""
  strict:
    description: Fail on any difference, and on any function that was not compared.
    default: "false"
  require-records:
    description: Fail unless each commit that changes Python code has a record that holds.
    default: "false"

# Inputs reach the scripts only as variables, so that a branch's name cannot become a command.
runs:
  using: composite
  steps:
    - name: Install Audition, apart from the project's environment
      shell: bash
      run: |
        for python in python3 /usr/bin/python3 python3.14 python3.13 python3.12 python3.11; do
          if "$python" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            "$python" -I -m venv "$RUNNER_TEMP/audition"
            install=("$RUNNER_TEMP/audition/bin/pip" install --quiet --disable-pip-version-check)
            "${install[@]}" --requirement "$GITHUB_ACTION_PATH/requirements-light.txt"
            exec "${install[@]}" --no-deps "$GITHUB_ACTION_PATH"
          fi
        done
        echo "::error title=Audition::Audition needs Python 3.11 or newer on PATH. Add it with actions/setup-python."
        exit 1

    - name: Fetch the base, back to where this change began
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        REQUIRE_RECORDS: ${{ inputs.require-records }}
      run: |
        fail() { echo "::error title=Audition::$1"; exit 1; }
        [ -n "$BASE" ] || fail "This is no pull request, so give the input 'base'."
        is_shallow() { [ "$(git rev-parse --is-shallow-repository)" = true ]; }
        has_base() {
          # In part of the history, the base's old commits would count as the pull request's own.
          if [ "$REQUIRE_RECORDS" = true ] && is_shallow; then return 1; fi
          git merge-base "refs/remotes/origin/$BASE" HEAD >/dev/null 2>&1
        }
        for depth in --deepen=50 --deepen=1000 --unshallow; do
          has_base && exit 0
          is_shallow || depth=--no-tags
          git fetch --quiet --no-tags "$depth" origin "+refs/heads/$BASE:refs/remotes/origin/$BASE" "$(git rev-parse HEAD)" || break
        done
        has_base || fail "The base branch could not be fetched with its history. Give actions/checkout 'fetch-depth: 0'."

    - name: Review
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        STRICT: ${{ inputs.strict }}
        REQUIRE_RECORDS: ${{ inputs.require-records }}
        TESTS_PYTHON: ${{ inputs.python }}
      run: |
        audition=$RUNNER_TEMP/audition/bin/audition base=refs/remotes/origin/$BASE annotations=$RUNNER_TEMP/audition/annotations
        options=(--github --summary "$GITHUB_STEP_SUMMARY")
        [ "$STRICT" != true ] || options+=(--strict)
        [ -z "$TESTS_PYTHON" ] || options+=(--python "$TESTS_PYTHON")
        reviewed=0 recorded=0

        # A pull request is checked out as a merge. Its own last commit is $head, and $fork is where that came from.
        of_the_head() {
          "$RUNNER_TEMP/audition/bin/python" -I -c '
        import json, os, sys
        event = json.load(open(path, "rb")) if (path := os.environ.get("GITHUB_EVENT_PATH")) else {}
        head = event.get("pull_request", {}).get("head", {})
        print(head.get(sys.argv[1]) or (head.get("repo") or {}).get(sys.argv[1], ""))' "$1"
        }
        head=$(of_the_head sha) fork=$(of_the_head clone_url)
        git cat-file -e "$head^{commit}" 2>/dev/null || head=HEAD

        "$RUNNER_TEMP/audition/bin/python" -I -c '
        import json, os, sys
        event = json.load(open(path, "rb")) if (path := os.environ.get("GITHUB_EVENT_PATH")) else {}
        text = "\n\n".join(event.get("pull_request", {}).get(part) or "" for part in ("title", "body"))
        sys.stdout.buffer.write(text[:50_000].encode(errors="replace"))' >"$RUNNER_TEMP/audition/intent"
        options+=(--intent "@$RUNNER_TEMP/audition/intent")

        # Progress and errors quote the project, so the runner takes no command until they are over.
        token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$token"
        "$audition" review HEAD --base "${base#refs/remotes/}" "${options[@]}" 2>&1 >"$annotations" || reviewed=$?
        if [ "$REQUIRE_RECORDS" = true ]; then
          # A fork's records are in the fork. If it cannot be read, they are reported as missing.
          [ -z "$fork" ] || "$audition" sync --no-push -- "$fork" 2>&1 || true
          "$audition" sync --no-push 2>&1 &&
            "$audition" verify "$base..HEAD" --require --markdown 2>&1 >>"$GITHUB_STEP_SUMMARY" || recorded=$?
        fi
        printf '\n::%s::\n' "$token"

        # GitHub shows an annotation on the head's lines, and the base may have moved them in the merge.
        while IFS= read -r row; do
          if [[ $row =~ ^(::[a-z]+\ file=([^,]*),line=)([0-9]+)(.*)$ ]]; then
            line=$(git diff --unified=0 HEAD "$head" -- ":(top,literal)${BASH_REMATCH[2]}" | awk -v line="${BASH_REMATCH[3]}" '
              /^@@ / {
                removed = split($2, old, ",") > 1 ? old[2] : 1
                added = split($3, new, ",") > 1 ? new[2] : 1
                last = -old[1] + (removed > 0 ? removed - 1 : 0)
                if (last < line + 0) moved += added - removed
              }
              END { print line + moved }')
            row=${BASH_REMATCH[1]}$line${BASH_REMATCH[4]}
          fi
          printf '%s\n' "$row"
        done <"$annotations"
        [ "$reviewed" -le 1 ] || echo "::error title=Audition::The review could not be made. This step's log says why."
        [ "$recorded" = 0 ] || echo "::error title=Audition::A record is missing or does not hold. See this step's log and the summary."
        [ "$reviewed" = 0 ] && [ "$recorded" = 0 ]
