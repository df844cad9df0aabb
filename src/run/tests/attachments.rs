//! The steps that read a run's files, and what its members are then shown.

use serde_json::json;

use super::{Sim, World, spec, team};
use crate::{run::*, team::Mode};

fn unopened(name: &str) -> Attachment {
    Attachment {
        remote: Some(RemoteFile {
            channel: "bot".into(),
            source: name.into(),
            size: None,
        }),
        ..Attachment::named(name)
    }
}

fn opened(content: Content) -> Reading {
    let blob = Some(Blob("BYTES".into()));
    Reading::Opened { content, blob }
}

fn image() -> Reading {
    opened(Content::Image {
        media_type: "image/png".into(),
        width: 280,
        height: 28,
    })
}

fn speech() -> Reading {
    let format = "ogg".into();
    opened(Content::Speech { format })
}

fn words(text: &str) -> Reading {
    Reading::Words {
        text: text.into(),
        model: "some/reader".into(),
    }
}

/// A pipeline of `a` and `b` on a model with this sight.
fn start(names: &[&str], sight: Sight, has_reader: bool) -> Sim {
    let mut spec = spec(team(Mode::Pipeline, json!(["a", "b"]), json!({})));
    spec.attachments = names.iter().map(|name| unopened(name)).collect();
    let mut world = World::default();
    world.reader = has_reader.then_some(world.model);
    world.model.sight = sight;
    Sim::start(spec, world)
}

#[track_caller]
fn end_step(sim: &mut Sim, file: usize, step: ReadingStep, reading: Reading) {
    let in_flight = sim.run.attachments[file].in_flight;
    assert_eq!(in_flight.map(|(step, _)| step), Some(step));
    sim.happen([Event::Read {
        file,
        reading,
        usage: Usage::default(),
    }]);
}

#[test]
fn a_model_that_sees_gets_the_image_and_one_that_does_not_gets_one_description() {
    let mut sim = start(&["cat.png"], Sight::FULL, true);
    sim.play("= calling \n crash");
    end_step(&mut sim, 0, ReadingStep::Open, image());
    sim.play("= a reads BYTES & cat.png \n = calls 1");
    assert_eq!(sim.prompt("a").pictures().next().unwrap().tokens, 10);

    let mut sim = start(&["cat.png"], Sight::NONE, true);
    end_step(&mut sim, 0, ReadingStep::Open, image());
    end_step(&mut sim, 0, ReadingStep::Describe, words("A CAT"));
    sim.play("= a reads A CAT \n a: one \n = b reads A CAT \n = b lacks BYTES \n = calls 3");
}

#[test]
fn a_model_that_refuses_an_image_is_told_of_it_instead() {
    let mut sim = start(&["cat.png"], Sight::FULL, true);
    end_step(&mut sim, 0, ReadingStep::Open, image());
    let refusal = Event::Failed {
        agent: 0,
        failure: Failure::new(Cause::CannotSee, ""),
        usage: Usage::default(),
    };
    let remedy = refit(&sim.run, &refusal, &sim.world).unwrap();
    sim.happen([refusal, remedy]);
    end_step(&mut sim, 0, ReadingStep::Describe, words("A CAT"));
    sim.play("= a reads A CAT \n = a lacks BYTES \n a: one \n = b reads BYTES");
}

#[test]
fn nothing_is_spent_until_the_sender_has_waived_an_unread_file() {
    let mut sim = start(&["talk.ogg", "bad.pdf"], Sight::FULL, true);
    end_step(&mut sim, 0, ReadingStep::Open, speech());
    let broken = Reading::Unread(Unread::Broken);
    end_step(&mut sim, 1, ReadingStep::Open, broken);
    sim.play("= paused \n = calls 0 \n crash \n /continue");
    assert_eq!(sim.run.halts[0].unread[0].name, "bad.pdf");
    end_step(&mut sim, 0, ReadingStep::Transcribe, words("SPOKEN"));
    sim.play("= a reads SPOKEN & bad.pdf is unread \n finish \n = done <b>");
}

#[test]
fn a_file_that_no_model_takes_names_what_is_missing_and_a_retry_tries_again() {
    let scan = opened(Content::Scan { pages: 2 });
    for (reading, why, step) in [
        (speech(), Unread::NoTranscriber, ReadingStep::Transcribe),
        (image(), Unread::CannotSee, ReadingStep::Describe),
        (scan, Unread::ScanNotTaken, ReadingStep::Describe),
    ] {
        let mut sim = start(&["file"], Sight::NONE, false);
        end_step(&mut sim, 0, ReadingStep::Open, reading);
        assert_eq!(sim.run.unread_files()[0].why, why);
        sim.play("= paused \n = calls 0 \n /stop");
        sim.world.reader = Some(World::default().model);
        sim.play("/retry");
        end_step(&mut sim, 0, step, words("WORDS"));
        sim.play("= a reads WORDS");
    }
}

#[test]
fn files_past_the_limit_are_unread_and_reading_counts_against_the_calls() {
    let mut sim = start(&["talk.ogg"; MAX_ATTACHMENTS + 1], Sight::FULL, true);
    std::sync::Arc::make_mut(&mut sim.run.spec).limits.calls = 1;
    for file in 0..MAX_ATTACHMENTS {
        end_step(&mut sim, file, ReadingStep::Open, speech());
    }
    assert_eq!(sim.run.unread_files()[0].why, Unread::TooMany);
    sim.play("/continue");
    end_step(&mut sim, 0, ReadingStep::Transcribe, words("ONE"));
    assert_eq!(sim.run.phase, Phase::Paused(Limit::Calls));
}
