name: pandu review
description: Judge OpenTofu or Terraform plans, and Kubernetes manifests, by their risk.
inputs:
  paths:
    description: Plans, manifests or directories, one on each line.
    required: true
  policy:
    description: A folder of Rego policies.
    default: ""
  production:
    description: Whether to judge as production.
    default: "true"
  fail-on:
    description: The decision that fails the step, "block" or "approve". An error always does.
    default: block
outputs:
  decision:
    description: auto, approve or block.
    value: ${{ steps.review.outputs.decision }}
  markdown:
    description: The path of a report that fits a comment.
    value: ${{ steps.review.outputs.markdown }}
  sarif:
    description: The path of a SARIF report.
    value: ${{ steps.review.outputs.sarif }}
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - name: Build pandu
      shell: bash
      run: command -v pandu || { go build -C "$GITHUB_ACTION_PATH" -trimpath -o "$RUNNER_TEMP/pandu-bin/pandu" ./cmd/pandu && echo "$RUNNER_TEMP/pandu-bin" >>"$GITHUB_PATH"; }
    - id: review
      name: Review
      shell: bash
      # Inputs go through the environment, so that none is ever read as shell.
      env:
        PATHS: ${{ inputs.paths }}
        POLICY: ${{ inputs.policy }}
        PRODUCTION: ${{ inputs.production }}
        FAIL_ON: ${{ inputs.fail-on }}
      run: |
        [[ $FAIL_ON == block || $FAIL_ON == approve ]] || { echo 'fail-on must be "block" or "approve".' >&2; exit 1; }
        arguments=()
        [[ -z $POLICY ]] || arguments+=(--policy "$POLICY")
        [[ $PRODUCTION != false ]] || arguments+=(--non-production)
        arguments+=(--)
        while IFS= read -r path; do [[ -z $path ]] || arguments+=("$path"); done <<<"$PATHS"

        reports=$(mktemp -d "$RUNNER_TEMP/pandu.XXXXXX")
        status=0
        pandu review --format markdown "${arguments[@]}" >"$reports/review.md" || status=$?
        pandu review --format sarif "${arguments[@]}" >"$reports/review.sarif" 2>/dev/null || true
        cat "$reports/review.md" >>"$GITHUB_STEP_SUMMARY"
        case $status in 0) decision=auto ;; 2) decision=approve ;; 3) decision=block ;; *) exit 1 ;; esac
        printf 'decision=%s\nmarkdown=%s\nsarif=%s\n' "$decision" "$reports/review.md" "$reports/review.sarif" >>"$GITHUB_OUTPUT"
        echo "pandu's verdict is $decision. The job's summary has the report."
        [[ $decision != block && $decision != "$FAIL_ON" ]]
