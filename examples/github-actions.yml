# Builds a training image, pushes it to ECR, and waits for Seatrial's verdict.
# Copy it to .github/workflows/, and set these repository variables:
#   AWS_ROLE_ARN      a role that trusts GitHub's OIDC provider, may push to the repository,
#                     and has the gate's managed policy, <name>-runner
#   SEATRIAL_PACKAGE  what pip installs: the git URL or the wheel that the gate was deployed from
name: Training image

on:
  push:
    branches: [main]

permissions:
  contents: read
  id-token: write

env:
  AWS_REGION: us-west-2 # the gate's home region
  GATE: seatrial
  REPOSITORY: pytorch-training
  TAG: 2.9.0-gpu-${{ github.run_number }} # tells the version and the accelerator

jobs:
  image:
    runs-on: ubuntu-latest
    timeout-minutes: 350 # more than capacity_wait plus the longest case
    steps:
      - uses: actions/checkout@v5

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Install Seatrial
        env:
          PACKAGE: ${{ vars.SEATRIAL_PACKAGE }}
        run: pip install "$PACKAGE"

      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ env.AWS_REGION }}
          role-duration-seconds: 21600 # the role's maximum session must allow 6 hours

      - id: ecr
        uses: aws-actions/amazon-ecr-login@v2

      - uses: docker/setup-buildx-action@v3

      - id: build
        uses: docker/build-push-action@v6
        with:
          context: .
          platforms: linux/amd64
          push: true
          tags: ${{ steps.ecr.outputs.registry }}/${{ env.REPOSITORY }}:${{ env.TAG }}

      # The push has started the run, and this joins it. The tag chooses the cases; the digest
      # makes sure that the verdict is for this build.
      - name: Wait for the verdict
        env:
          DIGEST: ${{ steps.build.outputs.digest }}
        run: >-
          seatrial run "$REPOSITORY:$TAG@$DIGEST" --gate "$GATE"
          --markdown "$GITHUB_STEP_SUMMARY" --junit seatrial/junit.xml --html seatrial/report.html

      - name: Keep the reports
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: seatrial-${{ github.run_attempt }}
          path: seatrial/
          if-no-files-found: ignore

      - name: Stop the training jobs
        if: ${{ cancelled() && steps.build.outputs.digest }}
        env:
          DIGEST: ${{ steps.build.outputs.digest }}
        run: seatrial cancel "$REPOSITORY:$TAG@$DIGEST" --gate "$GATE"
