"""Throwaway systemd containers with real packages, for the demo and the tests."""
