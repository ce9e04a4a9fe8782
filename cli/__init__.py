"""The swath command: design files, build steps and reports."""
