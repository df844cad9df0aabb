//! A place as a channel names it, and as runs and the store keep it.

use teamgate_adapters::Place as ChannelPlace;

use crate::run::Place;

/// For a service or the store.
pub fn from_channel(place: &ChannelPlace) -> Place {
    Place {
        chat: place.chat.clone(),
        topic: place.topic.clone(),
        server: place.server.clone(),
        private: place.private,
    }
}

/// For a call of a channel.
pub fn for_channel(place: &Place) -> ChannelPlace {
    ChannelPlace {
        chat: place.chat.clone(),
        topic: place.topic.clone(),
        server: place.server.clone(),
        private: place.private,
    }
}
