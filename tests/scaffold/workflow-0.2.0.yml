name: cbm-savings

on:
  workflow_dispatch:
  pull_request:
    paths: ["questions.cbm.yaml", "pyproject.toml", ".github/workflows/cbm-savings.yml"]

permissions:
  contents: read

jobs:
  measure:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # CBM derives edges from the history
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install the plugin and CBM
        env:
          SOURCE: ${{ vars.CBM_SAVINGS_SOURCE }}
        # The plugin is not on PyPI, where its name could be someone else's.
        run: |
          if [ -z "$SOURCE" ]; then
            echo "::error::Set the repository variable CBM_SAVINGS_SOURCE to the plugin's URL, as git+https://HOST/PATH@COMMIT."
            exit 1
          fi
          python -m pip install "pytest-cbm-savings[cbm] @ $SOURCE"
      - name: Measure and gate
        env:
          # The probe is free, but it is not a model. Set CBM_AGENT to anthropic:MODEL or openai:MODEL.
          AGENT: ${{ vars.CBM_AGENT || 'probe' }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        # The plugin adds its report to the job summary. When you renew the questions, renew the commit.
        run: |
          pytest -c /dev/null --rootdir=. --noconftest -o testpaths=questions.cbm.yaml --cbm-sha=022eea0c14e0ebf4efbec2c4a7b4db6f2539b6b1 \
            --cbm-agent="$AGENT" --cbm-out="$RUNNER_TEMP/cbm-savings" --cbm-gate=min-graph-quality=0.8 --cbm-gate=max-quality-drop=0.05
      - name: Upload the run directory
        if: ${{ always() }}
        uses: actions/upload-artifact@v4
        with:
          name: cbm-savings
          path: ${{ runner.temp }}/cbm-savings
          if-no-files-found: warn
