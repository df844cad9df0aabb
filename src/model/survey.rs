//! What an operator asks about models: which there are, and whether one works.
