mod budget;
mod faults;
mod layout;
mod makeshift;
mod simulation;
