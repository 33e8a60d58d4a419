"""Make packages from recipes. build.py holds one build from top to bottom: choose, plan, run, publish."""
