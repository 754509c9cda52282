"""What every experiment's notebook needs: claims, plots, repetitions and file locations."""
