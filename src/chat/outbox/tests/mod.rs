mod budget;
mod faults;
mod layout;
mod simulation;
