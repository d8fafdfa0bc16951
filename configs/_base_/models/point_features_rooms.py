_base_ = "point_features_parts.py"

# The same trunk, with cameras inside a room.
model = dict(
    tokenizer=dict(renderer=dict(_delete_=True, type="RoomRenderer", colours=True)),
    neck=dict(geometry="room", colours=True),
)
