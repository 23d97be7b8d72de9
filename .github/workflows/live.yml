# Replay can never notice that a model has been retired. This can.
# It has its own file because GitHub turns off the whole of a scheduled workflow in an idle project.
name: live

on:
  workflow_dispatch:
  schedule:
    - cron: "17 6 * * 1"

permissions:
  contents: read

jobs:
  live:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      HAS_KEY: ${{ secrets.OPENAI_API_KEY != '' }}
    steps:
      - if: env.HAS_KEY != 'true'
        run: echo "::notice::No OPENAI_API_KEY secret is set, so nothing was checked live."
      - if: env.HAS_KEY == 'true'
        uses: actions/checkout@v5
      - if: env.HAS_KEY == 'true'
        uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
      - if: env.HAS_KEY == 'true'
        run: python -m pip install -r requirements.txt
      - if: env.HAS_KEY == 'true'
        run: course check --live
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          OPENAI_BASE_URL: ${{ vars.OPENAI_BASE_URL }}
          OPENAI_MODEL: ${{ vars.OPENAI_MODEL }}
