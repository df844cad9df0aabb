//! Provider protocols, retries and the choice of model.
