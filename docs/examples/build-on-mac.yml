# A GitHub Actions workflow in which a Linux job drives the High Sierra Mac. Copy it to .github/workflows/.
#
# The runner is your own, since it must reach the Mac and keep the channel between runs. Set:
#   variables  MAC (USER@HOST), MAC_HOST_KEY (the Mac's line of known_hosts), CHANNEL (the channel's folder)
#   secrets    MAC_SSH_KEY (a private key that the Mac accepts)
name: Build on the Mac

on:
  workflow_dispatch:
  push:
    branches: [main]

permissions:
  contents: read

concurrency: high-sierra

jobs:
  build:
    runs-on: [self-hosted, linux]
    # If the job is cut off, the Mac keeps building, and the next run collects its packages.
    timeout-minutes: 1440
    env:
      MAC: ${{ vars.MAC }}
      CHANNEL: ${{ vars.CHANNEL }}
    steps:
      - uses: actions/checkout@v4

      - name: Lint the recipes
        run: scripts/run macgpu lint

      - name: Check and keep the sources
        run: scripts/run macgpu sources --to "$HOME/macgpu-sources"

      - name: Build, audit and publish
        env:
          MAC_HOST_KEY: ${{ vars.MAC_HOST_KEY }}
          MAC_SSH_KEY: ${{ secrets.MAC_SSH_KEY }}
        run: |
          mkdir -p ~/.ssh
          grep -qsxF "$MAC_HOST_KEY" ~/.ssh/known_hosts || echo "$MAC_HOST_KEY" >>~/.ssh/known_hosts
          eval "$(ssh-agent -s)"
          trap 'ssh-agent -k' EXIT
          ssh-add - <<<"$MAC_SSH_KEY"
          unset MAC_SSH_KEY
          scripts/build-channel --on "$MAC" --sources "$HOME/macgpu-sources" --channel "$CHANNEL"

      - name: Verify the channel
        run: scripts/run macgpu verify --solve --channel "$CHANNEL"
