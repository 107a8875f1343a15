"""Quinlan's C4.5 decision tree."""

from csloss.estimators.c45.classifier import C45Classifier

__all__ = ["C45Classifier"]
