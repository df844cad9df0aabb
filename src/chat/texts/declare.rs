//! How a text is declared in both languages.

/// Gives `Language` a method for each `name(arguments) "English" "Chinese"`.
macro_rules! texts {
    ($($name:ident($($argument:ident),*) $english:literal $chinese:literal)*) => {
        impl crate::config::Language {
            $(pub(in crate::chat) fn $name(self, $($argument: impl std::fmt::Display),*) -> String {
                match self {
                    Self::En => format!($english, $($argument = $argument),*),
                    Self::Zh => format!($chinese, $($argument = $argument),*),
                }
            })*
        }
    };
}

pub(super) use texts;
