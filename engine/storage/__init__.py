"""Write files without damaging the user's: ownership proofs, atomic writes, locks and cleanup."""
