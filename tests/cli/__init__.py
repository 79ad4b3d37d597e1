"""Tests of the command, mostly on mock machines."""
