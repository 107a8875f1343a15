"""Text, plots and the page, all from plain results."""
