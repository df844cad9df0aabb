# Slack's "Create New App", "From a manifest" takes this file. docs/slack.md has the other steps.
display_information:
  name: teamgate
  description: Teams of AI agents in your channels
features:
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  bot_user:
    display_name: teamgate
    always_online: true
  slash_commands:
    - command: /team
      description: List the teams, or run one
      usage_hint: "[NAME] [TASK]"
      should_escape: true
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - channels:history
      - channels:read
      - chat:write
      - commands
      - files:read
      - files:write
      - groups:history
      - groups:read
      - im:history
      - im:write
      - mpim:history
      - users:read
settings:
  event_subscriptions:
    bot_events:
      - app_mention
      - message.channels
      - message.groups
      - message.im
      - message.mpim
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
  token_rotation_enabled: false
