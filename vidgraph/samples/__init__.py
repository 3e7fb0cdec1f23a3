"""The generated clips of the demo, the lessons and the tests."""
