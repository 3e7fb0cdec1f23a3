"""One module or folder for each method, with its paper's cues and steps."""
