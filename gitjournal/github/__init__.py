"""The GitHub Action, and pull requests for review. Only `api` imports PyGithub, which is slow to load."""
