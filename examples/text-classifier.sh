#!/usr/bin/env bash
# Routes messages to a desk. The server sees that the column is free text and weighs its words by
# TF-IDF. Stemming lets "refunded" and "crashing" count though training never saw them.
set -euo pipefail

linserve train desk - --target desk --stem english --lambda 0.001 <<'EOF'
message,desk
I was charged twice this month,billing
Please refund my last payment,billing
The invoice shows the wrong amount,billing
Why is there an extra charge on my card?,billing
Can I get a refund for the unused months?,billing
My parcel has not arrived,delivery
Where is my parcel? Tracking shows nothing,delivery
The courier left the box at the wrong door,delivery
When will my order arrive?,delivery
The courier never came,delivery
The app crashes when I log in,support
I get an error after the update,support
I cannot log in with my password,support
The page shows an error and freezes,support
It crashed again after a restart,support
EOF

linserve predict desk - --keep message <<'EOF'
message
Will I be refunded?
Nothing arrives and the couriers do not answer
It keeps crashing
EOF
