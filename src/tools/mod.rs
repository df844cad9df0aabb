//! What a member can call outside its run.
