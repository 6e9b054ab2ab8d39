name: Lakehouse access review
description: Says in the job's summary who gains and loses access by a Terraform or OpenTofu plan.

inputs:
  plan:
    description: The path of the plan's JSON, from terraform show -json.
    required: true
  fail-on:
    description: Rules that fail the step, one on each line or with commas between them, such as gain:pii=yes.
    default: ""

outputs:
  markdown:
    description: The path of the review, for a comment on the pull request.
    value: ${{ steps.review.outputs.markdown }}

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version: "1.26"
        cache: false
    - name: Build lakehouse
      shell: bash
      run: CGO_ENABLED=0 go -C "$GITHUB_ACTION_PATH" build -o "$RUNNER_TEMP/lakehouse" ./cmd/lakehouse
    - id: review
      name: Review the plan
      shell: bash
      env:
        PLAN: ${{ inputs.plan }}
        FAIL_ON: ${{ inputs.fail-on }}
      run: '"$GITHUB_ACTION_PATH/scripts/review-step" "$RUNNER_TEMP/lakehouse"'
