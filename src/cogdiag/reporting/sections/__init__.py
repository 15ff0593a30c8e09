"""The sections of a fit's report, each with the findings and verdicts that it supports."""
