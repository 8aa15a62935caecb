"""Built-in functions that only compute. Any other could read a table or a file, or change one."""

_NAMES = """
abs acos age any_value array array_agg array_append array_cat array_length array_position
array_remove array_to_json array_to_string ascii asin atan atan2 avg bit_and bit_length bit_or
bool_and bool_or btrim cardinality cbrt ceil ceiling char char_length character_length chr coalesce
concat concat_ws convert_tz corr cos count covar_pop covar_samp cume_dist curdate current_date
current_time current_timestamp curtime date date_add date_bin date_format date_part date_sub
date_trunc datediff datetime day dayname dayofmonth dayofweek dayofyear decode degrees dense_rank
div encode every exp field find_in_set first_value floor format from_unixtime gen_random_uuid
generate_series glob greatest grouping hex hour if ifnull iif initcap instr isnull json
json_array json_array_elements json_array_elements_text json_array_length json_arrayagg
json_build_array json_build_object json_contains json_each json_each_text json_extract
json_extract_path json_extract_path_text json_group_array json_group_object json_keys json_length
json_object json_object_agg json_object_keys json_objectagg json_quote json_set json_tree json_type
json_typeof json_unquote json_valid jsonb_agg jsonb_array_elements jsonb_array_elements_text
jsonb_array_length jsonb_build_array jsonb_build_object jsonb_each jsonb_each_text
jsonb_extract_path jsonb_extract_path_text jsonb_object_agg jsonb_object_keys jsonb_pretty jsonb_set
jsonb_typeof julianday lag last_day last_value lcase lead least left length like ln locate log log10
log2 lower lpad ltrim make_date make_interval make_timestamp max md5 mid min minute mod mode month
monthname now nth_value ntile nullif octet_length percent_rank percentile_cont percentile_disc pi
plainto_tsquery pow power printf quarter quote radians rand random rank regexp_like regexp_match
regexp_matches regexp_replace regexp_split_to_array regexp_substr repeat replace reverse right round
row row_number row_to_json rpad rtrim second sha1 sha2 sha256 sign sin split_part sqrt starts_with
std stddev stddev_pop stddev_samp str_to_date strftime string_to_array strpos substr substring_index
sum tan time timediff timestamp timestampadd timestampdiff timezone to_char to_date to_json to_jsonb
to_number to_timestamp to_tsquery to_tsvector total translate trunc truncate ts_rank typeof ucase
unicode unix_timestamp unixepoch unnest upper utc_timestamp uuid values var_pop var_samp variance
websearch_to_tsquery week weekday width_bucket year yearweek
"""
PURE_FUNCTIONS = frozenset(_NAMES.split())

ROW_FUNCTION_COLUMNS = ("key", "value", "type", "atom", "id", "parent", "fullkey", "path")
"""What `json_each` and its like call the columns that they return."""
