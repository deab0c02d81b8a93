"""Turn decoded pixels into network inputs. Training and inference share this code."""
