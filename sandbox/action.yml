name: Lakehouse sandbox
description: Installs the lakehouse provider, starts a local stand-in for AWS, and points the job's later steps at it.

inputs:
  version:
    description: The release to download, without its v. Left out, the programs are built from the action's own commit, which is slower.
    default: ""
  switches:
    description: Switches for every account, as NAME=VALUE, one on each line or with commas between them.
    default: ""
  http-proxy:
    description: If true, also set HTTP_PROXY to the sandbox, which aws_s3_bucket needs.
    default: "false"

outputs:
  url:
    description: The sandbox's URL.
    value: ${{ steps.start.outputs.url }}
  pid:
    description: The sandbox's process id, to stop it before the job ends.
    value: ${{ steps.start.outputs.pid }}

runs:
  using: composite
  steps:
    - if: inputs.version == ''
      uses: actions/setup-go@v5
      with:
        go-version: "1.26"
        cache: false
    - if: inputs.version != ''
      id: download
      name: Download the release
      shell: bash
      env:
        GH_TOKEN: ${{ github.token }}
        GH_REPO: ${{ github.action_repository || github.repository }}
        VERSION: ${{ inputs.version }}
        PLATFORM: ${{ runner.os == 'macOS' && 'darwin' || 'linux' }}_${{ runner.arch == 'ARM64' && 'arm64' || 'amd64' }}
      run: |
        dir=$(mktemp -d "$RUNNER_TEMP/archives.XXXXXX")
        gh release download "v$VERSION" --dir "$dir" --pattern "*_$PLATFORM.*" --pattern '*_SHA256SUMS' --pattern '*_checksums.txt'
        echo "dir=$dir" >>"$GITHUB_OUTPUT"
    - id: start
      name: Start the sandbox
      shell: bash
      env:
        ARCHIVES: ${{ steps.download.outputs.dir }}
        SWITCHES: ${{ inputs.switches }}
        HTTP_PROXY_TOO: ${{ inputs.http-proxy }}
      run: '"$GITHUB_ACTION_PATH/../scripts/sandbox-step"'
