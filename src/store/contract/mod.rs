//! The tests that every backend must pass. They use only the traits.

pub mod alerts;
pub mod chats;
pub mod conversation;
pub mod evals;
pub mod memories;
pub mod runs;
pub mod samples;
pub mod schedules;
pub mod sessions;
pub mod settings;
pub mod teams;
pub mod whole;

/// Declares a test for each case. `$new_store` is an async function that returns an empty store,
/// and a value that keeps its files or its database until it is dropped.
macro_rules! contract_tests {
    ($(#[$attribute:meta])? $new_store:path) => {
        $crate::store::contract::contract_tests! { [$(#[$attribute])?] $new_store:
            teams::names_are_unique_and_a_save_is_all_or_nothing,
            teams::a_change_that_fails_saves_nothing,
            teams::a_deleted_starter_stays_deleted,
            teams::a_revision_sees_the_holders_of_names_and_lands_whole,
            runs::a_run_reads_back_from_any_record_and_is_counted_once,
            runs::an_append_on_another_event_count_is_a_conflict,
            runs::of_two_racing_appends_one_wins,
            runs::events_that_do_not_fit_are_damage,
            runs::runs_are_listed_in_pages,
            alerts::an_alert_is_given_once_until_it_is_withdrawn_or_old,
            sessions::a_conversation_has_its_own_sessions,
            sessions::a_run_adds_its_exchange_once,
            sessions::a_line_is_added_once_and_goes_with_its_session,
            settings::settings_are_replaced_whole,
            chats::input_is_taken_once,
            chats::a_chat_is_owed_its_posts_until_they_are_settled,
            chats::a_chat_is_owed_only_so_many_notices,
            chats::a_channel_keeps_its_own_people_and_notes,
            chats::a_sign_in_ends_with_its_time_or_a_sign_out,
            chats::ids_that_differ_share_nothing,
            memories::a_chat_numbers_its_own_facts_and_never_twice,
            memories::a_full_chat_takes_no_fact_until_one_goes,
            chats::a_private_chat_is_found_by_its_person,
            schedules::a_schedule_changes_together_with_what_its_chat_is_told,
            schedules::a_chat_holds_only_so_many_schedules,
            conversation::bytes_are_stored_once_and_go_with_the_last_run_that_names_them,
            conversation::the_last_remarks_are_kept_for_a_day_or_until_their_session_is_left,
            evals::an_eval_is_replaced_and_removed_with_its_trials,
            whole::expiry_takes_only_what_is_over,
        }

        #[tokio::test]
        $(#[$attribute])?
        async fn a_backup_is_restored_whole_or_not_at_all() {
            let (used, _used_files) = $new_store().await;
            let (fresh, _fresh_files) = $new_store().await;
            $crate::store::contract::whole::a_backup_is_restored_whole_or_not_at_all(used, fresh).await;
        }
    };
    ($attributes:tt $new_store:path: $($subject:ident::$case:ident,)+) => {
        $($crate::store::contract::contract_tests!(@case $attributes $new_store: $subject::$case);)+
    };
    (@case [$(#[$attribute:meta])?] $new_store:path: $subject:ident::$case:ident) => {
        #[tokio::test]
        $(#[$attribute])?
        async fn $case() {
            let (store, _files) = $new_store().await;
            $crate::store::contract::$subject::$case(store).await;
        }
    };
}

pub(super) use contract_tests;
