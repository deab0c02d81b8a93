"""Fine-tuning and evaluation on a site's own labelled images."""
