"""The chance that a fit is a real instance, and which of several fits to one object stands."""
