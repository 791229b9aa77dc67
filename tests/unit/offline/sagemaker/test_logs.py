from unittest.mock import Mock

from seatrial.offline.sagemaker import errors
from seatrial.offline.sagemaker.logs import LogWriter


def test_a_group_that_exists_is_known_by_its_code_whatever_the_class_of_the_error():
    client = Mock(spec=["create_log_group", "create_log_stream", "put_log_events"])
    client.create_log_group.side_effect = errors.error("Any", "ResourceAlreadyExistsException", "")
    log = LogWriter(client, "job")
    log.write("algo-1", "a line")
    log.flush()
    [event] = client.put_log_events.call_args.kwargs["logEvents"]
    assert event["message"] == "a line"


def test_control_characters_reach_the_log_as_they_do_on_aws():
    client = Mock(spec=["create_log_group", "create_log_stream", "put_log_events"])
    log = LogWriter(client, "job")
    log.write("algo-1", "a\tb\r\x1b[0m")
    log.flush()
    [event] = client.put_log_events.call_args.kwargs["logEvents"]
    assert event["message"] == "a#011b#015#033[0m"
