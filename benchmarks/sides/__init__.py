"""The two programs under test, behind one interface."""
