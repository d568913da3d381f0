"""Training: one loop that resumes and runs on several devices, its data, and a subpackage for each kind of model.

This is the only package that uses torch. A counting method describes its stages for the loop and exports one model
folder, which detection runs without torch. No model or checkpoint is a pickle.
"""

__all__ = ["classifier", "folds", "hardware", "train_model"]
