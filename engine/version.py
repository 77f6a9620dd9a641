"""The one place that holds baytop's version."""

VERSION = "1.0.0"
